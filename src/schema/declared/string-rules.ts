import { isRecord, type JsonSchema } from '../../core/types.js';
import { listed } from '../plan/expectation.js';

/** How a rule on text reads. `said` comes from class-validator's own message. */
type Wording = (
  args: readonly unknown[],
  said: string,
) => {
  expected: string;
  keywords?: JsonSchema | undefined;
  partial?: boolean;
  limit?: number | undefined;
};

/** Those whose own message says what they want. */
const SELF_DESCRIBED =
  `isLocale isCreditCard isCurrency isSurrogatePair isPassportNumber isMacAddress
  isTimeZone isISRC isEthereumAddress isBIC isBase58 isEAN isVariableWidth isBase64 isOctal
  isPhoneNumber isBase32 isISO31661Numeric isTaxId isJwt isMagnetURI isJson isIsin isDataURI
  isISO4217CurrencyCode isISO6391 isIdentityCard isISSN isFullWidth isIBAN isHalfWidth isRgbColor
  isHexColor isMimeType isSemVer isMultibyte isISO31661Alpha3 isMobilePhone isIsbn isHSL isPostalCode
  isBtcAddress IsFirebasePushId isLatLong isHexadecimal`.split(/\s+/);

/** A rule's options, such as a locale, matter to the model. */
function settings(args: readonly unknown[]): string {
  const given = args.filter(
    (arg) => arg !== undefined && !(isRecord(arg) && Object.keys(arg).length === 0),
  );
  return given.length > 0 ? ` (${listed(given)})` : '';
}

const saying =
  (expected: string): Wording =>
  (args) => ({ expected: expected + settings(args) });

const format =
  (expected: string, name: string): Wording =>
  (args) => ({
    expected: expected + settings(args),
    keywords: { format: name },
    partial: settings(args) !== '',
  });

/** The pattern holds for the rule's default options only. */
const pattern =
  (expected: string, source: string): Wording =>
  (args) => ({
    expected: expected + settings(args),
    keywords: settings(args) === '' ? { pattern: source } : undefined,
  });

/** class-validator's rules on text that its own functions enforce. */
export const STRING_RULES = new Map<string, Wording>([
  ...SELF_DESCRIBED.map((name): [string, Wording] => [
    name,
    (args, said) => ({ expected: said + settings(args) }),
  ]),
  ['isHash', (_args, said) => ({ expected: said })],
  ['isEmail', format('an email address', 'email')],
  ['isUuid', format('a UUID', 'uuid')],
  ['isFqdn', (args) => ({ ...format('a full domain name', 'hostname')(args, ''), partial: true })],
  [
    'isIp',
    ([version]) =>
      version === '4' || version === '6' || typeof version === 'number'
        ? { expected: `an IPv${version} address`, keywords: { format: `ipv${version}` } }
        : { expected: 'an IP address' },
  ],
  [
    'isUrl',
    // Unless told otherwise it takes `example.com`, which the `uri` format doesn't.
    (args) =>
      (isRecord(args[0]) && args[0]['require_protocol'] ? format('a URL', 'uri') : saying('a URL'))(
        args,
        '',
      ),
  ],
  ['isAlpha', pattern('letters only', '^[A-Za-z]+$')],
  ['isAlphanumeric', pattern('letters and digits only', '^[0-9A-Za-z]+$')],
  ['isNumberString', pattern('a number written as text', '^[+-]?([0-9]*[.])?[0-9]+$')],
  ['isBooleanString', pattern('"true", "false", "1" or "0"', '^(true|false|1|0)$')],
  ['isMilitaryTime', pattern('a time as HH:MM', '^([01][0-9]|2[0-3]):?[0-5][0-9]$')],
  ['isMongoId', saying('a MongoDB id of 24 hexadecimal digits')],
  ['isISO31661Alpha2', saying('a two-letter ISO 3166-1 country code')],
  ['isAscii', saying('ASCII text')],
  ['isLowercase', saying('in lower case')],
  ['isUppercase', saying('in upper case')],
  ['isPort', saying('a port number written as text')],
  ['isDecimal', saying('a decimal number written as text')],
  ['isStrongPassword', saying('a strong password')],
  [
    'isByteLength',
    ([min, max]) => ({
      expected:
        max === undefined
          ? `at least ${Number(min)} bytes of UTF-8`
          : `${Number(min)} to ${Number(max)} bytes of UTF-8`,
      limit: max as number | undefined,
    }),
  ],
]);
