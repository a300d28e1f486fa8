import { X509Certificate } from 'node:crypto';
import tls, { type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';

const MAX_CHAIN_LENGTH = 4;
const MAX_URLS = 2;
const MAX_CERTIFICATES_PER_FILE = 8;
const DER_SEQUENCE = Buffer.from([0x30, 0x82]);

type DownloadFile = (url: URL) => Promise<Buffer | undefined>;

/** Completes the chain of a server that omits its intermediates, from the certificates' AIA extension. */
export class IssuerChainResolver {
  readonly #cache = new LRUCache<string, X509Certificate[]>({ max: 100, ttl: 3_600_000 });
  #roots: X509Certificate[] | undefined;

  /**
   * A context in which OpenSSL can verify `leaf`, or undefined. Every certificate in `ca` could become a trust anchor,
   * so a downloaded one is included only if its signature leads to a root that is already trusted.
   */
  async createContext(leaf: X509Certificate, download: DownloadFile): Promise<SecureContext | undefined> {
    const roots = (this.#roots ??= tls.getCACertificates().map((pem) => new X509Certificate(pem)));
    const chain: X509Certificate[] = [];
    for (let certificate: X509Certificate | undefined = leaf; certificate && chain.length < MAX_CHAIN_LENGTH;) {
      const subject: X509Certificate = certificate;
      const root = roots.find((candidate) => isIssuer(candidate, subject));
      if (root) return tls.createSecureContext({ ca: [...chain, root].map(String) });
      const sent = subject.issuerCertificate;
      certificate = sent && isIssuer(sent, subject) ? sent : await this.#downloadIssuer(subject, download);
      if (certificate) chain.push(certificate);
    }
    return undefined;
  }

  async #downloadIssuer(subject: X509Certificate, download: DownloadFile): Promise<X509Certificate | undefined> {
    const links = [...(subject.infoAccess ?? '').matchAll(/^CA Issuers - URI:(https?:\S{1,2000})$/gm)].slice(
      0,
      MAX_URLS,
    );
    for (const [, link = ''] of links) {
      const cached = this.#cache.get(link)?.find((candidate) => isIssuer(candidate, subject));
      if (cached) return cached;
      const url = URL.parse(link);
      const file = url && (await download(url));
      const certificates = file ? parseCertificates(file) : [];
      const issuer = certificates.find((candidate) => isIssuer(candidate, subject));
      if (!issuer) continue;
      this.#cache.set(link, certificates);
      return issuer;
    }
    return undefined;
  }
}

function isIssuer(issuer: X509Certificate, subject: X509Certificate): boolean {
  return subject.checkIssued(issuer) && issuer.ca && subject.verify(issuer.publicKey);
}

/** Parses PEM, DER or a PKCS #7 bundle. Node has no PKCS #7 parser, but a bundle embeds plain DER certificates. */
function parseCertificates(file: Buffer): X509Certificate[] {
  const offsets = new Set([0]);
  for (let offset = 0; offsets.size <= MAX_CERTIFICATES_PER_FILE && offset >= 0;) {
    offset = file.indexOf(DER_SEQUENCE, offset + 1);
    if (offset > 0 && file.subarray(offset + 4, offset + 6).equals(DER_SEQUENCE)) offsets.add(offset);
  }
  return [...offsets].flatMap((offset) => {
    try {
      return [new X509Certificate(file.subarray(offset))];
    } catch {
      return [];
    }
  });
}
