import { isTrackingParameter } from '#contracts';

/** Social networks and mailers append parameters such as `fbclid` to a link, after it was signed. */
export function omitTrackingParameters(query: object): object {
  if (!Object.keys(query).some(isTrackingParameter)) return query;
  return Object.fromEntries(Object.entries(query).filter(([name]) => !isTrackingParameter(name)));
}
