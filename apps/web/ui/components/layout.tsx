import type { ComponentChildren } from 'preact';

export function Heading({
  title,
  subtitle,
  children,
}: {
  title: string;
  subtitle: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="heading">
      <div>
        <h1>{title}</h1>
        <p class="quiet">{subtitle}</p>
      </div>
      {children}
    </div>
  );
}

export function Panel({
  title,
  class: className = '',
  children,
}: {
  title: string;
  class?: string;
  children: ComponentChildren;
}) {
  return (
    <section class={`panel stack ${className}`}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** The first cell of each row is its header. */
export function Table({
  columns,
  rows,
  class: className,
}: {
  columns: string[];
  rows: ComponentChildren[][];
  class?: string;
}) {
  return (
    <table class={className}>
      <thead>
        <tr>
          {columns.map((column) => (
            <th scope="col">{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([header, ...cells]) => (
          <tr>
            <th scope="row">{header}</th>
            {cells.map((cell) => (
              <td>{cell}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
