/**
 * The host name reversed, with a final dot. The key of a host is then a prefix of the keys of its subdomains, so one
 * index range finds them all.
 */
export function getHostKey(hostname: string): string {
  return `${[...hostname.replace(/\.+$/, '')].reverse().join('').slice(0, 253)}.`;
}
