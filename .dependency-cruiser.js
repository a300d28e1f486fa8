export default {
  forbidden: [{ name: 'no-circular', severity: 'error', from: {}, to: { circular: true } }],
  // tsPreCompilationDeps includes type-only imports.
  options: { tsPreCompilationDeps: true, exclude: 'node_modules|^dist/' },
};
