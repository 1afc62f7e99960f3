import { colour, drawn, pen } from "teamwire_feed";

export default {
  mixins: [drawn],
  template: `<canvas ref="surface" class="links" role="img" aria-label="Agents on a ring, joined by their busiest links"></canvas>`,
  methods: {
    draw() {
      const { context, width, height } = pen(this.$refs.surface);
      const { senders, links } = this.shown;
      const radius = 0.4 * Math.min(width, height);
      const at = (agent, reach) => {
        const angle = (2 * Math.PI * agent) / senders.length;
        return [width / 2 + reach * radius * Math.sin(angle), height / 2 - reach * radius * Math.cos(angle)];
      };
      context.strokeStyle = colour("side-0");
      for (const [sender, receiver, share] of links) {
        Object.assign(context, { globalAlpha: 0.1 + 0.75 * share ** 5, lineWidth: 0.5 + share ** 3 });
        context.beginPath();
        context.moveTo(...at(sender, 0.98));
        context.bezierCurveTo(...at(sender, 0.45), ...at(receiver, 0.45), ...at(receiver, 0.98));
        context.stroke();
      }
      const lineWidth = Math.min(6, Math.max(1, (4 * radius) / senders.length));
      Object.assign(context, { globalAlpha: 0.8, strokeStyle: colour("ink"), lineWidth });
      context.beginPath();
      senders.forEach((share, agent) => {
        context.moveTo(...at(agent, 1));
        context.lineTo(...at(agent, 1.02 + 0.21 * share));
      });
      context.stroke();
    },
  },
};
