// For jco's bundler: the host provides these modules.
export default { external: [/^planbox:/] };
