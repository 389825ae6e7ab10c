// For jco's bundler: the host provides these modules. The package only grows, so a source that
// names an earlier version gets today's.
const hostModules = {
  name: "planbox",
  resolveId: (/** @type {string} */ id) =>
    id.startsWith("planbox:") ? { id: id.replace(/@1\.0\.0$/, "@1.1.0"), external: true } : null,
};

export default { plugins: [hostModules] };
