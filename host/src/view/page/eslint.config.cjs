const { configs } = require("@eslint/js");

module.exports = [
  configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      // The type checker knows the browser's names.
      "no-undef": "off",
    },
  },
];
