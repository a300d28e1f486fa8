/** Common phishing targets: large sites, shops, banks, carriers and mail services. */
const BRAND_NAMES = `
  adobe airbnb alibaba aliexpress allegro amazon ameli apple barclays bbva binance bing bnpparibas booking bradesco
  caixa caixabank chase citibank cloudflare coinbase commerzbank correios correos danskebank deutschebank dhl discord
  disney docusign dropbox ebay etsy facebook fedex garanti github gitlab gmail gmx google hotmail hsbc icloud ikea
  instagram itau klarna kleinanzeigen laposte leboncoin linkedin mastercard mercadolibre mercadolivre microsoft mozilla
  netflix nordea nubank office openai orange outlook paypal pinterest postbank postfinance postnord raiffeisen reddit
  revolut roblox samsung santander shopify signal skype slack snapchat sparkasse spotify steam steamcommunity stripe
  swedbank swisscom telegram telekom tiktok trendyol twitch twitter uber ubs ups visa vodafone volksbank walmart
  wellsfargo whatsapp wikipedia wordpress yahoo yandex youtube zalando zoom
`
  .trim()
  .split(/\s+/);

let baseLetters: Intl.Collator | undefined;

/** Whether a label, or a word of it, is a brand name with accents added: `amazön`, `paypàl-login`. */
export function imitatesBrandName(label: string): boolean {
  const { compare } = (baseLetters ??= new Intl.Collator('en', { sensitivity: 'base', ignorePunctuation: true }));
  const accented = [label, ...label.split(/[\d-]+/)].filter((word) => /[^\w-]/.test(word));
  return accented.some((word) => BRAND_NAMES.some((name) => compare(word, name) === 0));
}
