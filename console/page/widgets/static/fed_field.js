import { colour, drawn, pen } from "teamwire_feed";
import { Brush, drawAgents, drawGround, drawMessages, drawSurroundings } from "teamwire_drawing";

const TRAIL_STEPS = 30;
const MOST_TRAILED = 100; // bodies
const [ON_AGENT, ON_MESSAGE, NEAR_AGENT] = [7, 5, 18]; // pixels within which a click means that

export default {
  mixins: [drawn],
  emits: ["agent", "message", "ground"],
  data: () => ({ over: false }),
  template: `
    <canvas ref="surface" class="field" :class="{ ruled: shown?.agents }" role="img" aria-label="The agents, and the messages between them"
            :style="{ '--shape': shown ? shown.box[2] / shown.box[3] : 1, cursor }"
            @click="click" @pointermove="over = pointedAt($event)?.[0] !== 'ground'"></canvas>`,
  computed: {
    cursor() {
      return this.over ? "pointer" : this.shown?.steering.length ? "crosshair" : "default";
    },
  },
  watch: {
    shown(scene) {
      const bodies = (each) => (each.agents?.length ?? Infinity) + (each.targets?.length ?? 0);
      const recent = (earlier) => earlier.step < scene.step && earlier.step >= scene.step - TRAIL_STEPS;
      const kept = (this.trail ?? []).filter((earlier) => recent(earlier) && bodies(earlier) === bodies(scene));
      this.trail = bodies(scene) <= MOST_TRAILED ? [...kept, scene] : [];
    },
  },
  methods: {
    pointedAt(event) {
      if (!this.brush) return null;
      const { brush } = this;
      const { left, top } = this.$refs.surface.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top];
      const nearest = (things, distance) =>
        things.map((thing, index) => [thing ? distance(thing) : Infinity, index]).reduce((a, b) => (b[0] < a[0] ? b : a), [Infinity]);
      const [toAgent, agent] = nearest(brush.agents, (place) => Math.hypot(place[0] - x, place[1] - y));
      if (toAgent <= ON_AGENT) return ["agent", agent];
      if (!this.shown.steering.length) {
        const [toMessage, message] = nearest(brush.lines, ({ from, to }) => distanceToLine(x, y, from, to));
        if (toMessage <= ON_MESSAGE) return ["message", brush.lines[message].key];
        if (toAgent <= NEAR_AGENT) return ["agent", agent];
      }
      return ["ground", brush.onField(x, y)];
    },

    click(event) {
      const pointed = this.pointedAt(event);
      if (pointed) this.$emit(...pointed);
    },

    // A large map or network is slow to draw, so its picture is kept until something about it changes.
    ground(brush) {
      const { width, height } = this.$refs.surface;
      const key = [this.standing, colour("wall"), width, height, ...this.shown.box];
      if (!this.groundKey?.every((part, index) => part === key[index])) {
        [this.groundKey, this.groundPicture] = [key, new OffscreenCanvas(width, height || 1)];
        const context = this.groundPicture.getContext("2d");
        context.scale(width / brush.width, height / brush.height);
        drawGround(new Brush({ ...brush, context }, this.shown, this.standing), this.standing);
      }
      return this.groundPicture;
    },

    draw() {
      const { shown: scene, standing } = this;
      if (!standing || !(scene.agents ?? standing.layout)) return;
      const brush = (this.brush = new Brush(pen(this.$refs.surface), scene, standing));
      drawSurroundings(brush, scene, this.trail ?? [], () => {
        if (standing.obstacles?.length || standing.edges?.length) brush.context.drawImage(this.ground(brush), 0, 0, brush.width, brush.height);
      });
      drawMessages(brush, scene);
      drawAgents(brush, scene);
      this.$refs.surface.drawn = { agents: brush.agents, lines: brush.lines }; // where a script may click
    },
  },
};

function distanceToLine(x, y, [fromX, fromY], [toX, toY]) {
  const [alongX, alongY] = [toX - fromX, toY - fromY];
  const share = Math.min(1, Math.max(0, ((x - fromX) * alongX + (y - fromY) * alongY) / (alongX ** 2 + alongY ** 2 || 1)));
  return Math.hypot(fromX + share * alongX - x, fromY + share * alongY - y);
}
