import * as fc from 'fast-check';
import { isConfidentialRoute, getHost, isHostDenied, isAddressAllowed } from './address-guard.ts';
import { parseHosts } from './hosts-file.ts';
import { readGuardSettings } from './settings.ts';

const words = (text: string) => text.trim().split(/\s+/);
const networks = (text: string) => readGuardSettings({ LINKCARD_ALLOW_NETWORKS: text }).allowNetworks;

test.each(
  words(`
    0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.100.100.200 100.127.255.255 127.0.0.1 127.255.255.255
    168.63.129.16 169.254.0.0 169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.0.0
    192.168.255.255 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 239.255.255.255 240.0.0.1
    255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::808:808
    100::1 2001::1 2001:db8::1 2002:7f00:1:: 3fff::1 4000::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1`),
)('%s is not public', (address) => expect(isAddressAllowed(address, [])).toBe(false));

test.each(
  words(`
    1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 169.253.255.255 169.255.0.0
    172.15.255.255 172.32.0.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 ::ffff:11.0.0.1
    64:ff9b::b00:1 2600::1 2a00::1`),
)('%s is public', (address) => expect(isAddressAllowed(address, [])).toBe(true));

test('an IPv4 address embedded in IPv6 is classified as IPv4', () => {
  const alike = (ip) =>
    [`::ffff:${ip}`, `64:ff9b::${ip}`].every((inside) => isAddressAllowed(inside, []) === isAddressAllowed(ip, []));
  fc.assert(fc.property(fc.ipV4(), alike), { seed: 1, numRuns: 500 });
});

test('an allowed network allows only its own addresses', () => {
  const allowed = networks('10.1.0.0/16, fd00::/8, 192.168.0.7');
  const candidates = words('10.1.2.3 10.2.0.0 ::ffff:10.1.0.1 fd00::1 fc00::1 192.168.0.7 192.168.0.8');
  expect(candidates.filter((ip) => isAddressAllowed(ip, allowed))).toEqual(
    words('10.1.2.3 ::ffff:10.1.0.1 fd00::1 192.168.0.7'),
  );
});

test.each([
  ['example.com', true],
  ['A.b.EXAMPLE.com.', true],
  ['www.bücher.example', true],
  ['[0::1]', true],
  ['[::ffff:127.0.0.5]', true],
  ['127.0.0.6', true],
  ['[::ffff:127.0.0.7]', false],
  ['notexample.com', false],
  ['example.com.test', false],
])('the deny-list on %s gives %s', (host, denied) => {
  const { denyHosts } = readGuardSettings({
    LINKCARD_DENY_HOSTS: '*.Example.com., Bücher.example\r\n::1, 127.0.0.5, ::ffff:127.0.0.6',
  });
  expect(isHostDenied(getHost(new URL(`http://${host}/`)), new Set(denyHosts))).toBe(denied);
});

test.each([
  ['LINKCARD_ALLOW_NETWORKS', '10.0.0.0/33'],
  ['LINKCARD_ALLOW_NETWORKS', '10/8'],
  ['LINKCARD_DNS_SERVERS', 'dns.example:53'],
  ['LINKCARD_DNS_SERVERS', '127.0.0.1:0'],
  ['LINKCARD_DENY_HOSTS', 'https://example.com/'],
  ['LINKCARD_PROXY_URL', 'socks5://127.0.0.1'],
  ['LINKCARD_USER_AGENT', 'bot\r\nx-more: 1'],
])('%s rejects %j, and names the setting', (name, value) =>
  expect(() => readGuardSettings({ [name]: value })).toThrow(name),
);

test('a hosts file gives each name all its addresses', () => {
  const hosts = parseHosts('# note\r\n10.0.0.1\tWiki docs # old\r\nfd00::1 wiki\nnonsense here\n');
  expect(Object.fromEntries(hosts)).toEqual({ wiki: ['10.0.0.1', 'fd00::1'], docs: ['10.0.0.1'] });
});

test.each([
  ['https:', ['8.8.8.8'], true],
  ['http:', ['10.0.0.1', 'fd00::1'], true],
  ['http:', ['8.8.8.8'], false],
  ['http:', ['10.0.0.1', '::ffff:8.8.8.8'], false],
])('isConfidentialRoute for %s to %j is %s', (protocol, addresses, expected) =>
  expect(isConfidentialRoute(new URL(`${protocol}//wiki.test`), addresses)).toBe(expected),
);
