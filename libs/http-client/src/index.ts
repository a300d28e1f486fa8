export * from './deadline.ts';
export * from './connector.ts';
export { MalformedResponseError, SiteTimeoutError } from './errors.ts';
export * from './http-response.ts';
export * from './session.ts';
export * from './settings.ts';
export { assertHostNotBlocked, getHost, getPort, isHostDenied, unmapAddress } from './address-guard.ts';
