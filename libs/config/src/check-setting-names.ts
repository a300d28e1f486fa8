import { distance } from 'fastest-levenshtein';
import { type Environment, getVariable, SettingError } from './read-settings.ts';
import { SETTING_NAMES } from './setting-names.ts';

const PREFIX = 'LINKCARD_';
/** What Kubernetes injects for a Service whose name starts with `linkcard`. */
const SERVICE_LINK = /_SERVICE_(HOST|PORT(_\w+)?)$|_PORT_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?$/;

/** Ignores letter case, separators and the unit, which a mistyped name often omits. */
function toComparableName(name: string): string {
  return name
    .toUpperCase()
    .replace(/[-.]/g, '_')
    .replace(/_(MS|SECS?|SECONDS?|MINUTES|HOURS|DAYS?|BYTES|MB)$/, '');
}

function findNearestSetting(name: string): { setting: string; isTypo: boolean } {
  const comparable = toComparableName(name);
  const getDistance = (setting: string) => distance(comparable, toComparableName(setting));
  const setting = SETTING_NAMES.reduce((best, other) => (getDistance(other) < getDistance(best) ? other : best));
  // Without the prefix, the variable probably belongs to another program.
  const maxDistance = comparable.startsWith(PREFIX) ? Math.max(1, (comparable.length - PREFIX.length) / 3) : 2;
  return { setting, isTypo: getDistance(setting) <= maxDistance };
}

/**
 * Throws a `SettingError` for a mistyped setting name. Returns a warning for each other unknown `LINKCARD_*`
 * variable, which may belong to the user's own scripts, or throws for those too if `strict` is set.
 */
export function checkSettingNames(env: Environment, { strict = false } = {}): string[] {
  return Object.keys(env).flatMap((name) => {
    const isKnown = SETTING_NAMES.some((setting) => setting === name) || SERVICE_LINK.test(name);
    const isUnrelated = !strict && distance(name.slice(0, PREFIX.length).toUpperCase(), PREFIX) > 3;
    if (isKnown || isUnrelated || getVariable(env, name) === undefined) return [];
    const { setting, isTypo } = findNearestSetting(name);
    if (isTypo) throw new SettingError(name, `is not a setting. Did you mean ${setting}?`);
    const nearest = /^LINKCARD_(HOST|PORT)$/.exec(name)?.[1] ?? setting;
    const reason = `is not a setting. The nearest name is ${nearest}.`;
    if (strict) throw new SettingError(name, reason);
    return name.startsWith(PREFIX) ? [`${name}: ${reason}`] : [];
  });
}
