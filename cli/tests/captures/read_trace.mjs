// Loads a trace with Chrome DevTools' engine, and prints each thread's call trees as JSON.
import fs from "node:fs";

const [engine, path] = process.argv.slice(2);
globalThis.DOMRect = class {};
const { TraceModel, Handlers } = await import(`${engine}/models/trace/trace.js`);
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(fs.readFileSync(path, "utf8")).traceEvents);

const slices = (nodes) => [...nodes].filter((node) => node.entry.ph === "X").map(outline);
function outline({ entry, children }) {
  const inner = slices(children).join(" ");
  return inner ? `${entry.name}(${inner})` : entry.name;
}
const threads = {};
for (const thread of Handlers.Threads.threadsInTrace(model.parsedTrace().data)) {
  (threads[thread.name] ??= []).push(...slices(thread.tree.roots));
}
console.log(JSON.stringify(threads));
