import { uPlot } from "nicegui-uplot";
import { colour, drawn, exact, figures, short } from "teamwire_feed";

document.head.append(
  Object.assign(document.createElement("link"), {
    rel: "stylesheet",
    href: import.meta.resolve("nicegui-uplot/uPlot.min.css"),
  }),
);

const FONT = "11px Roboto, sans-serif";
const AHEAD = 0.14; // of the span: the room in which a what-if is drawn

export default {
  mixins: [drawn],
  props: { heading: String, unit: String },
  data: () => ({ pointed: null }),
  template: `
    <figure class="chart card">
      <figcaption>
        <div><h3>{{ heading }}</h3><small>{{ pointed ? "at step " + pointed.step : unit }}</small></div>
        <div class="values">
          <span v-if="shown?.shift" class="chip" title="The predicted effect of your edits">{{ shown.shift }}</span>
          <b v-for="(value, side) in pointed?.values ?? shown?.values" :class="shown.values.length > 1 && 'side-' + side">{{ value }}</b>
        </div>
      </figcaption>
      <div ref="surface" class="surface" role="img" :aria-label="heading + ' at each step'"></div>
    </figure>`,
  unmounted() {
    this.plot?.destroy();
  },
  methods: {
    draw() {
      const { clientWidth: width, clientHeight: height } = this.$refs.surface;
      const { lines } = this.shown;
      if (this.plot?.series.length !== lines.length + 1) {
        this.plot?.destroy();
        this.plot = new uPlot(this.options(width, height, lines.length), [], this.$refs.surface);
      }
      if (this.plot.width !== width || this.plot.height !== height) this.plot.setSize({ width, height });
      const [start, stop] = this.shown.span;
      this.plot.batch(() => {
        this.plot.setData(uPlot.join(lines), false);
        this.plot.setScale("x", { min: start, max: stop + (this.shown.ahead ? AHEAD * (stop - start) : 0) });
        this.plot.setScale("y", this.heights());
      });
    },

    // From zero, or below, to just above everything that is drawn.
    heights() {
      const { lines, segments = [], whatif, top } = this.shown;
      const bands = [...segments.map((segment) => segment.band), whatif].filter(Boolean);
      const values = [...lines.flatMap((line) => line[1]), ...segments.map(({ mean }) => mean?.[2] ?? 0), ...bands.flat()];
      const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
      const [min, max] = uPlot.rangeNum(low, high || 1, 0.1, true);
      return { min: low && min, max: top ?? max };
    },

    options(width, height, count) {
      const axis = { font: FONT, stroke: () => colour("muted"), ticks: { show: false }, gap: 3 };
      return {
        width,
        height,
        padding: [9, 12, 0, 0],
        legend: { show: false },
        cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
        scales: { x: { time: false }, y: { auto: false } },
        axes: [
          { ...axis, size: 20, space: (plot) => 22 + 7 * exact(Math.round(plot.scales.x.max)).length, grid: { show: false }, values: (_, steps) => steps.map(exact) },
          {
            ...axis,
            size: 38,
            space: 24,
            grid: { stroke: () => colour("rule"), width: 1 },
            values: (_, values) => values.map(short),
          },
        ],
        series: [
          {},
          ...Array.from({ length: count }, (_, side) => ({
            stroke: () => colour(`side-${side}`),
            width: 1.5,
            dash: side && this.shown.dashed ? [6, 6] : undefined,
            spanGaps: count > 1,
            points: { show: false },
          })),
        ],
        hooks: { drawAxes: [this.drawPredictions], draw: [this.drawMeansAndEvents], setCursor: [this.point] },
      };
    },

    point(plot) {
      const at = plot.cursor.idx;
      const [steps, ...lines] = plot.data;
      this.pointed =
        at == null || at >= steps.length
          ? null
          : { step: exact(Math.round(steps[at])), values: lines.map((line) => (line[at] == null ? "–" : figures(line[at]))) };
    },

    drawPredictions(plot) {
      const { segments = [], whatif, step } = this.shown;
      within(plot, (context, x, y) => {
        const band = (start, stop, [mean, low, high], name) => {
          context.fillStyle = context.strokeStyle = colour(name);
          context.globalAlpha = 0.16;
          context.fillRect(x(start), y(high), x(stop) - x(start), y(low) - y(high));
          context.globalAlpha = 1;
          stroke(context, [x(start), y(mean), x(stop), y(mean)], 1.5, [2, 3]);
        };
        const end = plot.scales.x.max;
        for (const segment of segments) {
          // What is predicted from the latest step on gives way to a what-if.
          if (segment.band && !(whatif && segment.stop === null)) band(segment.start, segment.stop ?? end, segment.band, "predicted");
        }
        if (whatif) band(step, end, whatif, "whatif");
      });
    },

    drawMeansAndEvents(plot) {
      const { segments = [], marks } = this.shown;
      const { context, top, height, scale } = within(plot, (context, x, y) => {
        context.strokeStyle = colour("ink");
        for (const { mean } of segments) {
          if (mean) stroke(context, [x(mean[0]), y(mean[2]), x(mean[1]), y(mean[2])], 2.5);
        }
      });
      context.save();
      Object.assign(context, { font: `500 ${9.5 * scale}px Roboto`, textAlign: "center", textBaseline: "middle" });
      for (const [step, number] of marks) {
        const x = Math.round(plot.valToPos(step, "x", true)) + 0.5;
        context.strokeStyle = context.fillStyle = colour("muted");
        context.globalAlpha = number ? 0.8 : 0.35;
        stroke(context, [x, top, x, top + height], 1);
        if (!number) continue;
        context.globalAlpha = 1;
        context.beginPath();
        context.arc(x, top - scale, 7 * scale, 0, 2 * Math.PI);
        context.fill();
        context.fillStyle = colour("card");
        context.fillText(number, x, top - 0.5 * scale);
      }
      context.restore();
    },
  },
};

// Draws inside the axes, with functions from a step and a value to the canvas's pixels.
function within(plot, draw) {
  const { ctx: context, bbox } = plot;
  context.save();
  context.beginPath();
  context.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  context.clip();
  draw(
    context,
    (step) => plot.valToPos(step, "x", true),
    (value) => plot.valToPos(value, "y", true),
  );
  context.restore();
  return { context, top: bbox.top, height: bbox.height, scale: devicePixelRatio };
}

function stroke(context, [fromX, fromY, toX, toY], width, dashes = []) {
  context.lineWidth = width * devicePixelRatio;
  context.setLineDash(dashes.map((length) => length * devicePixelRatio));
  context.beginPath();
  context.moveTo(fromX, fromY);
  context.lineTo(toX, toY);
  context.stroke();
}
