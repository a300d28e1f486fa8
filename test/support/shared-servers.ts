async function requestResource(what: 'vhost' | 'database') {
  const response = await fetch(`${process.env.SHARED_SERVERS_URL}/${what}`, { method: 'POST' });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/** The URL of an empty virtual host on this Jest run's RabbitMQ. The first call boots it: allow two minutes. */
export const createVhost = () => requestResource('vhost');

/** The URL of an empty database on this Jest run's PostgreSQL. The first call boots it. */
export const createDatabase = () => requestResource('database');
