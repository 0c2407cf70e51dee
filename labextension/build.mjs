// Builds the two widget modules and the prebuilt extension. All three are committed.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** A style sheet is imported as its minified text. */
const cssAsText = {
  name: "css-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const sheet = await build({ entryPoints: [path], bundle: true, minify: true, write: false });
      return { contents: sheet.outputFiles[0].text.trim(), loader: "text" };
    });
  },
};

const common = { bundle: true, format: "esm", target: "es2022", plugins: [cssAsText] };

await build({
  ...common,
  entryPoints: { live: "src/live/index.ts", chat: "src/chat/index.ts" },
  outdir: "../xaiws_jupyter/notebook/static",
  minify: true,
});
await build({ ...common, entryPoints: ["src/lab/index.ts"], outdir: "lib", packages: "external" });

// JupyterLab provides every dependency. Saying so here keeps the builder off the network.
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const core = { dependencies, jupyterlab: { singletonPackages: Object.keys(dependencies) } };
writeFileSync("lib/core.json", JSON.stringify(core));

const builder = "node_modules/@jupyter/builder/lib/build-labextension.js";
execFileSync(process.execPath, [builder, "--core-package-file", "lib/core.json", "."], {
  stdio: "inherit",
});
