// Builds and runs a recorded graph. Reports the dtype and rank of every call's result.
async ({ calls, outputs }) => {
  const context = (globalThis.sharedContext ??= await navigator.ml.createContext());
  const builder = new MLGraphBuilder(context);
  const results = [];
  const inputs = {};
  const resolve = (value) => {
    if (Array.isArray(value)) return value.map(resolve);
    if (value === null || typeof value !== "object") return value;
    if ("call" in value) return [results[value.call]].flat()[value.item ?? 0];
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  };
  try {
    for (const [method, args] of calls) {
      if (method === "input") {
        const name = `input${results.length}`;
        inputs[name] = await context.createTensor({ ...args[0], writable: true });
        context.writeTensor(inputs[name], Uint8Array.fromBase64(args[1]));
        results.push(builder.input(name, args[0]));
      } else if (method === "constant") {
        results.push(builder.constant(args[0], Uint8Array.fromBase64(args[1])));
      } else {
        results.push(builder[method](...resolve(args)));
      }
    }
  } catch (error) {
    return { rejected: error.message };
  }
  const types = results.map((one) => [one].flat()[0]).map((one) => [one.dataType, one.shape.length]);
  const named = Object.entries(resolve(outputs));
  let graph;
  try {
    graph = await builder.build(Object.fromEntries(named));
  } catch (error) {
    return { types, refused: error.message };
  }
  const tensors = {};
  for (const [name, { dataType, shape }] of named) {
    tensors[name] = await context.createTensor({ dataType, shape, readable: true });
  }
  context.dispatch(graph, inputs, tensors);
  const values = [];
  for (const tensor of Object.values(tensors)) {
    const data = new Uint8Array(await context.readTensor(tensor)).toBase64();
    values.push({ dataType: tensor.dataType, shape: tensor.shape, data });
  }
  return { types, values };
}
