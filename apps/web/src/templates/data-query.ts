type Entry = [path: string[], value: unknown];

/** Bounds the recursion. Data of this depth is rejected anyway. */
const MAX_SEGMENTS = 16;

function buildObject(entries: Entry[]): Record<string, unknown> {
  const groups = Map.groupBy(entries, ([path]) => path[0]!);
  const toValue = (group: Entry[]) => {
    const children = group.flatMap(([path, value]): Entry[] => (path.length > 1 ? [[path.slice(1), value]] : []));
    return children.length > 0 ? buildObject(children) : group[0]![1];
  };
  return Object.fromEntries(groups.entries().map(([name, group]) => [name, toValue(group)]));
}

/** Converts `data.author.name=…` parameters, or one `data=` parameter of JSON, to a `data` object. */
export function collectDataParameters(input: unknown): unknown {
  const query = input as Record<string, unknown>;
  if (typeof query.data === 'string') {
    try {
      // A `data.NAME` beside it stays, and is rejected as an unknown parameter.
      return { ...query, data: JSON.parse(query.data) as unknown };
    } catch {
      return query;
    }
  }
  const isData = ([name]: [string, unknown]) => name.startsWith('data.');
  const parameters = Object.entries(query);
  if (!parameters.some(isData) || 'data' in query) return query;
  const entries = parameters
    .filter(isData)
    .map(([name, value]): Entry => [name.split('.', MAX_SEGMENTS).slice(1), value]);
  return { ...Object.fromEntries(parameters.filter((entry) => !isData(entry))), data: buildObject(entries) };
}
