// tsc finds undefined names and wrong types. These rules are for what it lets through.
const rules = [
  "curly", "eqeqeq", "no-constant-condition", "no-empty", "no-eval", "no-implied-eval", "no-new-func", "no-shadow",
  "no-unreachable", "no-unsafe-optional-chaining", "no-unused-vars", "no-var", "prefer-const",
];

export default [{ rules: Object.fromEntries(rules.map((rule) => [rule, "error"])) }];
