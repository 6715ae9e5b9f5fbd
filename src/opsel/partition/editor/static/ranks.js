// Puts a subgraph's nodes, inputs and outputs in rows, so that every edge points down.

/** Returns a box for each node, which has its `index`, and for each input and output. */
export function rankedBoxes({ nodes, tensors, inputs, outputs }) {
  const boxes = nodes.map((_node, index) => ({ index, readers: [], rank: 0 }));
  const terminal = (tensor) => {
    boxes.push({ label: tensors[tensor].name, readers: [], rank: 0 });
    return boxes.at(-1);
  };
  const origin = new Map(inputs.map((tensor) => [tensor, terminal(tensor)]));
  const order = [...origin.values()];
  const join = (box, read) => {
    for (const source of new Set(read.map((tensor) => origin.get(tensor)).filter(Boolean))) {
      source.readers.push(box);
      box.rank = Math.max(box.rank, source.rank + 1);
    }
    order.push(box);
  };
  nodes.forEach((node, index) => {
    join(boxes[index], node.inputs);
    for (const tensor of node.outputs) origin.set(tensor, boxes[index]);
  });
  for (const tensor of outputs) join(terminal(tensor), [tensor]);

  // Each box sinks as far as it can: what prepares a weight or a mask belongs near its reader.
  for (const box of order.toReversed()) {
    if (box.readers.length) {
      box.rank = box.readers.reduce((least, reader) => Math.min(least, reader.rank), Infinity) - 1;
    }
  }
  return order;
}
