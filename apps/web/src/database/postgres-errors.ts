/** node-postgres gives this error no code. */
const NO_TLS = /^The server does not support SSL/;

const REMEDIES: [RegExp, string][] = [
  [NO_TLS, 'Enable TLS on the server, or set sslmode=disable in LINKCARD_DATABASE_URL.'],
  [
    /self.signed certificate|unable to (verify the first|get local issuer) certificate/,
    "Set sslrootcert in LINKCARD_DATABASE_URL to the file of the server's CA, or sslmode=no-verify to trust any server.",
  ],
  [
    /does not match certificate/,
    "Use a host name from the server's certificate in LINKCARD_DATABASE_URL, or set sslmode=verify-ca and sslrootcert.",
  ],
  [/no encryption|SSL required/, 'The server may require TLS. Remove sslmode=disable from LINKCARD_DATABASE_URL.'],
];

export const isNoTlsError = (error: Error) => NO_TLS.test(error.message);

/** Returns the change of settings that would avoid a connection error, if one is known. */
export const findRemedy = (error: Error) => REMEDIES.find(([pattern]) => pattern.test(error.message))?.[1];
