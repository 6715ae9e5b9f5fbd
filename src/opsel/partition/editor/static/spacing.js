// Chooses each slot's x within its row: near its neighbours in the next row, and never overlapping.

const GAP = 16;
const SWEEPS = ["above", "below", "above", "below", "above"];

/** A slot has a `width`, and the slots that it is joined to `above` and `below`. */
export function spaceOut(rows) {
  for (const side of SWEEPS) {
    for (const row of side === "above" ? rows : rows.toReversed()) {
      // A row of one is on the graph's spine. Centring it keeps a deep graph from drifting.
      for (const slot of row) slot.x = row.length === 1 ? 0 : wantedX(slot, side);
      row.sort((a, b) => a.x - b.x);
      separate(row);
    }
  }
}

const mean = (slots) => slots.reduce((sum, slot) => sum + slot.x, 0) / slots.length;

function wantedX(slot, side) {
  if (slot[side].length) return mean(slot[side]);
  if (slot.x !== undefined) return slot.x;
  // A new slot with nothing above it goes beside whatever else feeds its reader.
  const peers = slot.below[0]?.above.slice(0, 8).flatMap((peer) => peer.above.slice(0, 8)) ?? [];
  return peers.length ? mean(peers) + 1 : 0;
}

/** Moves slots apart as little as their order allows. Those that collide move as one block. */
function separate(row) {
  const blocks = [];
  let offset = 0;
  for (const slot of row) {
    slot.offset = offset + slot.width / 2;
    offset += slot.width + GAP;
    const block = { count: 1, sum: slot.x - slot.offset };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const before = blocks.pop();
      block.count += before.count;
      block.sum += before.sum;
    }
    blocks.push(block);
  }
  let next = 0;
  for (const { count, sum } of blocks) {
    for (const slot of row.slice(next, next + count)) slot.x = sum / count + slot.offset;
    next += count;
  }
}
