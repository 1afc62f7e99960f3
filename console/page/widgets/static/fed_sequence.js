import { fed } from "teamwire_feed";

const [LEFT, TOP, ROW, LEAST_GAP, WIDTH] = [44, 26, 30, 56, 400];

export default {
  mixins: [fed],
  emits: ["choose"],
  data: () => ({ TOP }),
  template: `
    <div v-if="shown" class="sequence">
      <svg :width="x(shown.agents.length - 0.5)" :height="y(shown.rows.length) - 12" role="group" aria-label="The sequence of messages">
        <g v-for="(name, agent) in shown.agents">
          <line class="life" :x1="x(agent)" :x2="x(agent)" :y1="TOP - 6" :y2="y(shown.rows.length)" />
          <text class="agent" :x="x(agent)" y="13" text-anchor="middle">{{ name }}</text>
        </g>
        <g v-for="(row, place) in shown.rows" :key="row.key" class="arrow" :class="[row.colour, { lost: row.fate, chosen: row.chosen }]"
           :transform="'translate(0,' + y(place) + ')'" role="button" tabindex="0" :aria-label="row.label + ' ' + row.fate"
           @click="$emit('choose', row.key)" @keydown.enter="$emit('choose', row.key)">
          <rect y="-20" width="100%" height="29" rx="5" />
          <text class="step" x="4" y="0">{{ row.step }}</text>
          <circle v-if="row.from === row.to" :cx="x(row.from)" r="4" />
          <template v-else>
            <line :x1="x(row.from)" :x2="end(row)" />
            <path :transform="'translate(' + end(row) + ') scale(' + Math.sign(row.to - row.from) + ',1)'"
                  :d="row.fate ? 'M-4,-4L4,4M-4,4L4,-4' : 'M-7,-4L0,0L-7,4'" />
          </template>
          <text :x="(x(row.from) + x(row.to)) / 2" y="-7" text-anchor="middle">{{ row.label }}<tspan class="fate">{{ row.fate && ": " + row.fate }}</tspan></text>
        </g>
      </svg>
    </div>`,
  methods: {
    x(agent) {
      const room = Math.min(WIDTH, innerWidth - 50) - LEFT;
      return LEFT + (agent + 0.5) * Math.max(LEAST_GAP, room / this.shown.agents.length);
    },
    y: (place) => TOP + 22 + ROW * place,
    // A lost message stops short of its receiver.
    end({ from, to, fate }) {
      return this.x(to) - Math.sign(to - from) * (fate ? 14 : 1);
    },
  },
};
