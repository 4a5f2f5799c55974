import js from "@eslint/js";

const globals = Object.fromEntries(["Buffer", "console", "process"].map((name) => [name, "readonly"]));

export default [
  js.configs.recommended,
  { languageOptions: { globals } },
  // The type checker knows the browser's names.
  { files: ["functions/**"], rules: { "no-undef": "off" } },
];
