// Hides elements for a picture, without moving anything. Called with none, it shows them again.
var leftOut = [];

function leave_out({ nodes: chosen }) {
  for (const veil of leftOut) veil.cancel();
  const hidden = { opacity: [0, 0], visibility: ["hidden", "hidden"] };
  leftOut = chosen.map((index) => nodes[index].animate(hidden, { duration: 1, fill: "both" }));
}
