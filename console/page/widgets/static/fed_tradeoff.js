import { fed, short } from "teamwire_feed";

const BOX = { left: 44, right: 292, top: 12, bottom: 128 };

// Round values that span `values`, and the function from a value to its place on the axis.
function axis(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low || Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / gap);
  const count = Math.max(1, Math.ceil(high / gap) - first);
  return {
    ticks: Array.from({ length: count + 1 }, (_, tick) => (first + tick) * gap),
    at: (value) => from + ((value / gap - first) / count) * (to - from),
  };
}

export default {
  mixins: [fed],
  emits: ["choose"],
  data: () => ({ BOX }),
  template: `
    <svg v-if="shown" class="tradeoff" viewBox="0 0 304 162" role="group" aria-label="The trade-off curve">
      <g v-for="tick in y.ticks">
        <line class="rule" :x1="BOX.left" :x2="BOX.right" :y1="y.at(tick)" :y2="y.at(tick)" />
        <text :x="BOX.left - 6" :y="y.at(tick) + 3.5" text-anchor="end">{{ short(tick) }}</text>
      </g>
      <text v-for="tick in x.ticks" :x="x.at(tick)" :y="BOX.bottom + 15" text-anchor="middle">{{ short(tick) }}</text>
      <text :x="(BOX.left + BOX.right) / 2" y="159" text-anchor="middle">{{ shown.axes[0] }}</text>
      <text transform="rotate(-90)" :x="-(BOX.top + BOX.bottom) / 2" y="10" text-anchor="middle">{{ shown.axes[1] }}</text>
      <line v-for="limit in shown.limits[0]" class="limit" :x1="x.at(limit)" :x2="x.at(limit)" :y1="BOX.top" :y2="BOX.bottom" />
      <line v-for="limit in shown.limits[1]" class="limit" :x1="BOX.left" :x2="BOX.right" :y1="y.at(limit)" :y2="y.at(limit)" />
      <polyline :points="curve" />
      <g v-if="shown.now" class="now" :transform="'translate(' + place(shown.now) + ')'">
        <rect x="-3.5" y="-3.5" width="7" height="7" transform="rotate(45)" />
        <text y="16" text-anchor="middle">now</text>
      </g>
      <g v-for="index in order" :key="index" class="option" :class="{ chosen: index === shown.chosen }"
         :transform="'translate(' + place(shown.options[index]) + ')'" role="button" tabindex="0"
         :aria-label="shown.options[index][2]" @click="$emit('choose', index)" @keydown.enter="$emit('choose', index)">
        <title>{{ shown.options[index][2] }}</title>
        <circle r="9" class="reach" /><circle :r="index === shown.chosen ? 6 : 3.8" />
      </g>
    </svg>`,
  computed: {
    x() {
      return axis(this.values(0), BOX.left, BOX.right);
    },
    y() {
      return axis(this.values(1), BOX.bottom, BOX.top);
    },
    // The first option is the proposal, which is drawn last so that it lies on top.
    order() {
      return [...this.shown.options.keys()].reverse();
    },
    curve() {
      const points = this.shown.options.slice(1).sort((one, other) => one[0] - other[0]);
      return points.map(this.place).join(" ");
    },
  },
  methods: {
    short,
    values(dimension) {
      const { options, now, limits } = this.shown;
      return [...[...options, ...(now ? [now] : [])].map((point) => point[dimension]), ...limits[dimension]];
    },
    place([x, y]) {
      return `${this.x.at(x)},${this.y.at(y)}`;
    },
  },
};
