import { BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, OPEN_BRACE, OPEN_BRACKET, QUOTE } from "../json-text.ts";
import { LIMITS } from "../limits.ts";

const NEWLINE = 0x0a;
const SPACE = 0x20;
const COMMA = 0x2c;
/** The key before the list of records in an EventList, an Event Hubs message, CloudWatch Logs or Cloud Logging. */
const LIST_KEY = /"(?:items|records|events|logEvents|entries)"\s*:\s*$/;
const LIST_KEY_REACH = 64;
/** Skips to the next bracket, or the next string with an escape. The 1000 keeps the regular expression's stack small. */
const UNEVENTFUL_TEXT = /[^"{}[\]]*(?:"[^"\\\n]*"[^"{}[\]]*){0,1000}/y;

export interface RecordSink {
  record(json: string): void;
  skip(reason: "broken" | "too-large"): void;
  /** A list of records has ended, which may have been empty. */
  list?(): void;
}

/**
 * Cuts a stream of text into JSON objects, however they are laid out: one a line (with or without a prefix), in an
 * array, or in a wrapper's list. It holds one record at a time, measures it before anything parses it, and finds the
 * next record after one that was cut off. It reads every byte of audit traffic, hence the character codes.
 * stream-json takes three times as long on the same log, and gives up at the first record that was cut off.
 */
export class RecordSplitter {
  readonly #sink: RecordSink;
  /** The start of the open record, from earlier chunks. */
  #held = "";
  /** How deeply nested the position is in the open record. It is 0 between records. */
  #depth = 0;
  #collections = 0;
  #isTooLarge = false;
  #place: "outside" | "array" | "wrapper's list" | "wrapper's end" = "outside";
  #hasStrayText = false;
  #isInString = false;
  #isEscaped = false;
  #isAtLineStart = true;

  constructor(sink: RecordSink) {
    this.#sink = sink;
  }

  write(chunk: string): void {
    let at = 0;
    while (at < chunk.length) at = this.#depth === 0 ? this.#seekRecord(chunk, at) : this.#readRecord(chunk, at);
    if (chunk) this.#isAtLineStart = chunk.endsWith("\n");
  }

  end(): void {
    if (this.#depth > 0 || this.#place !== "outside") this.#abandon();
    else this.#endItem();
  }

  #seekRecord(chunk: string, start: number): number {
    for (let at = start; at < chunk.length; at++) {
      const code = chunk.charCodeAt(at);
      const isInList = this.#place !== "outside";
      if (code === OPEN_BRACE || (code === OPEN_BRACKET && isInList)) {
        this.#hasStrayText = false;
        return this.#readRecord(chunk, at);
      }
      if (code === OPEN_BRACKET && !this.#hasStrayText) {
        this.#place = "array";
      } else if (code === CLOSE_BRACKET && isInList) {
        return this.#leaveList(at + 1);
      } else if (code === NEWLINE || (code === COMMA && isInList)) {
        this.#endItem();
      } else if (code > SPACE) {
        this.#hasStrayText = true;
      }
    }
    return chunk.length;
  }

  #readRecord(chunk: string, start: number): number {
    let at = this.#isInString ? this.#skipString(chunk, start) : start;
    for (; at < chunk.length; at++) {
      if (this.#isInString) return this.#abandon(at);
      UNEVENTFUL_TEXT.lastIndex = at;
      UNEVENTFUL_TEXT.test(chunk);
      at = UNEVENTFUL_TEXT.lastIndex;
      const code = chunk.charCodeAt(at);
      if (code === QUOTE) {
        at = this.#skipString(chunk, at + 1) - 1;
      } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
        // A brace in the first column starts a new record, so the open one was cut off.
        if (code === OPEN_BRACE && this.#depth > 0 && this.#startsLine(chunk, at)) return this.#abandon(at);
        if (code === OPEN_BRACKET && this.#opensList(chunk, start, at)) return this.#enterList(at + 1);
        if (++this.#depth > LIMITS.nesting) this.#isTooLarge = true;
        this.#collections++;
      } else if ((code === CLOSE_BRACE || code === CLOSE_BRACKET) && --this.#depth === 0) {
        this.#hold(chunk.slice(start, at + 1));
        this.#finishRecord();
        return at + 1;
      }
    }
    this.#hold(chunk.slice(start));
    return chunk.length;
  }

  /** Stops after the closing quote, or with the string still open at a line break or the chunk's end. */
  #skipString(chunk: string, start: number): number {
    let at = this.#isEscaped && chunk.charCodeAt(start) !== NEWLINE ? start + 1 : start;
    this.#isEscaped = false;
    for (; at < chunk.length; at++) {
      const code = chunk.charCodeAt(at);
      if (code === QUOTE) {
        this.#isInString = false;
        return at + 1;
      }
      if (code === NEWLINE) break;
      if (code === BACKSLASH && chunk.charCodeAt(at + 1) !== NEWLINE) this.#isEscaped = ++at === chunk.length;
    }
    this.#isInString = true;
    return Math.min(at, chunk.length);
  }

  #startsLine(chunk: string, at: number): boolean {
    return at === 0 ? this.#isAtLineStart : chunk.charCodeAt(at - 1) === NEWLINE;
  }

  #opensList(chunk: string, start: number, at: number): boolean {
    if (this.#depth !== 1 || this.#place !== "outside") return false;
    return LIST_KEY.test(this.#held.slice(-LIST_KEY_REACH) + chunk.slice(Math.max(start, at - LIST_KEY_REACH), at));
  }

  #enterList(next: number): number {
    this.#reset();
    this.#place = "wrapper's list";
    return next;
  }

  #leaveList(next: number): number {
    this.#endItem();
    this.#sink.list?.();
    // The rest of a wrapper is read like a record, and then dropped.
    this.#depth = this.#place === "array" ? 0 : 1;
    this.#place = this.#place === "array" ? "outside" : "wrapper's end";
    return next;
  }

  #hold(text: string): void {
    this.#isTooLarge ||= this.#held.length + text.length > LIMITS.auditEventBytes;
    this.#held = this.#isTooLarge ? "" : this.#held + text;
  }

  #finishRecord(): void {
    if (this.#place === "wrapper's end") this.#place = "outside";
    else if (this.#isTooLarge || this.#collections > LIMITS.auditEventCollections) this.#sink.skip("too-large");
    else this.#sink.record(this.#held);
    this.#reset();
  }

  #endItem(): void {
    if (this.#hasStrayText) this.#sink.skip("broken");
    this.#hasStrayText = false;
  }

  #abandon(next = 0): number {
    this.#sink.skip(this.#isTooLarge ? "too-large" : "broken");
    this.#reset();
    this.#place = "outside";
    return next;
  }

  #reset(): void {
    this.#held = "";
    this.#depth = 0;
    this.#collections = 0;
    this.#isTooLarge = false;
    this.#isInString = false;
    this.#isEscaped = false;
  }
}
