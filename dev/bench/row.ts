/** One measurement beside its baseline from the same run. */
export interface Row {
  work: string;
  measured: string;
  baseline?: string;
  ratio?: number;
  target?: string;
  met?: boolean;
}
