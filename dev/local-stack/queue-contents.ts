// fauxqs can show its queues without receiving from them.

interface QueueCounts {
  name: string;
  approximateMessageCount: number;
  approximateInflightCount: number;
  approximateDelayedCount: number;
}

interface QueueContents {
  messages: { ready: { body: string }[]; delayed: { body: string }[]; inflight: { message: { body: string } }[] };
}

async function inspect<Answer>(fauxqsUrl: string, path: string): Promise<Answer> {
  const response = await fetch(`${fauxqsUrl}/_fauxqs/${path}`);
  if (!response.ok) throw new Error(`fauxqs has no ${path}`);
  return response.json();
}

/** One snapshot of all queues, so that a message on its way from one to another is not missed. */
export async function queuesWithMessages(fauxqsUrl: string): Promise<string[]> {
  const queues = await inspect<QueueCounts[]>(fauxqsUrl, "queues");
  return queues
    .filter(
      (queue) => queue.approximateMessageCount + queue.approximateInflightCount + queue.approximateDelayedCount > 0,
    )
    .map(({ name }) => name);
}

export async function bodiesIn(fauxqsUrl: string, queueName: string): Promise<string[]> {
  const { ready, delayed, inflight } = (await inspect<QueueContents>(fauxqsUrl, `queues/${queueName}`)).messages;
  return [...inflight.map(({ message }) => message), ...ready, ...delayed].map(({ body }) => body);
}
