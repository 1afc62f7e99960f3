import { colour, drawn, feed, pen } from "teamwire_feed";

const SUBSET_COLOURS = 8;
const TRAIL_STEPS = 30;
const MOST_TRAILED = 300; // bodies
const REACH = 14; // pixels from an observer within which a click means that observer

export default {
  mixins: [drawn],
  emits: ["observer", "ground"],
  props: { steerable: Boolean },
  data: () => ({ over: false }),
  template: `
    <canvas ref="surface" class="field" role="img" aria-label="The field: observers, their ranges, and targets"
            :style="{ '--shape': shown ? shown.size[0] / shown.size[1] : 1, cursor }"
            @click="click" @pointermove="over = observerAt($event) >= 0"></canvas>`,
  computed: {
    cursor() {
      return !this.steerable ? "default" : this.over ? "pointer" : this.shown?.chosen.length ? "crosshair" : "default";
    },
  },
  watch: {
    shown(scene) {
      const recent = (earlier) => earlier.step < scene?.step && earlier.step >= scene.step - TRAIL_STEPS;
      const alike = (earlier) => earlier.targets.length === scene.targets.length && earlier.observers.length === scene.observers.length;
      this.trail = [...(this.trail ?? []).filter((earlier) => recent(earlier) && alike(earlier)), scene].filter(Boolean);
    },
  },
  methods: {
    place(event) {
      const box = this.$refs.surface.getBoundingClientRect();
      const [width, height] = this.shown.size;
      const share = (part) => Math.min(1, Math.max(0, part));
      const x = share((event.clientX - box.left) / box.width) * width;
      return { x, y: share((box.bottom - event.clientY) / box.height) * height, scale: box.width / width };
    },

    observerAt(event) {
      if (!this.shown || !this.steerable) return -1;
      const { x, y, scale } = this.place(event);
      let [nearest, least] = [-1, REACH / scale];
      this.shown.observers.forEach(([atX, atY], observer) => {
        const distance = Math.hypot(atX - x, atY - y);
        if (distance < least) [nearest, least] = [observer, distance];
      });
      return nearest;
    },

    click(event) {
      if (!this.shown || !this.steerable) return;
      const [observer, { x, y }] = [this.observerAt(event), this.place(event)];
      if (observer >= 0) this.$emit("observer", observer);
      else this.$emit("ground", [x, y]);
    },

    // A large map is slow to draw, so its picture is kept until something about it changes.
    walls() {
      const [{ width, height }, [across, along]] = [this.$refs.surface, this.shown.size];
      const key = [feed[-this.channel], colour("wall"), width, height, across, along];
      if (!this.wallsKey?.every((part, index) => part === key[index])) {
        [this.wallsKey, this.wallsPicture] = [key, new OffscreenCanvas(width, height || 1)];
        const context = this.wallsPicture.getContext("2d");
        context.setTransform(width / across, 0, 0, -height / along, 0, height);
        // Adding up the coverage leaves no seam where two rectangles share a pixel.
        Object.assign(context, { fillStyle: colour("wall"), globalCompositeOperation: "lighter" });
        for (const [left, bottom, right, top] of feed[-this.channel]) {
          context.fillRect(left, bottom, right - left, top - bottom);
        }
      }
      return this.wallsPicture;
    },

    draw() {
      const { context, width, height } = pen(this.$refs.surface);
      const scene = this.shown;
      const scale = width / scene.size[0];
      const at = ([x, y]) => [x * scale, height - y * scale];
      const bodies = scene.observers.length + scene.targets.filter(Boolean).length; // one that is absent is null
      const dot = Math.max(0.25, Math.min(1, width / 420, (100 / bodies) ** 0.4));
      const tint = (observer) => colour(`subset-${scene.subsets[observer] % SUBSET_COLOURS}`);
      const ink = (style, alpha = 1, lineWidth = 1, dashes = []) => {
        Object.assign(context, { fillStyle: style, strokeStyle: style, globalAlpha: alpha, lineWidth });
        context.setLineDash(dashes);
        context.beginPath();
      };
      const circle = (place, radius) => {
        const [x, y] = at(place);
        context.moveTo(x + radius, y);
        context.arc(x, y, radius, 0, 2 * Math.PI);
      };
      const path = (places) => places.forEach((place, index) => context[index ? "lineTo" : "moveTo"](...at(place)));

      if (scene.radio !== null) {
        ink(colour("muted"), 0.7, 1, [5, 5]);
        circle([scene.size[0] / 2, scene.size[1] / 2], scene.radio * scale);
        context.stroke();
      }
      scene.observers.forEach((place, observer) => {
        ink(tint(observer), scene.steered[observer] ? 0.24 : 0.12);
        circle(place, scene.range * scale);
        context.fill();
        context.globalAlpha = 0.45;
        context.stroke();
      });
      context.globalAlpha = 1;
      if (feed[-this.channel]?.length) context.drawImage(this.walls(), 0, 0, width, height);

      if (bodies <= MOST_TRAILED && this.trail) {
        ink(colour("muted"), 0.35, 1.2);
        scene.targets.forEach((_, target) => path(this.trail.map((earlier) => earlier.targets[target]).filter(Boolean)));
        context.stroke();
        scene.observers.forEach((_, observer) => {
          ink(tint(observer), 0.3, 2.5 * dot);
          path(this.trail.map((earlier) => earlier.observers[observer]));
          context.stroke();
        });
      }

      for (const observed of [false, true]) {
        ink(colour(observed ? "ink" : "card"), 1, 1.6 * dot);
        scene.targets.forEach((place, target) => place && scene.observed[target] === observed && circle(place, 3.8 * dot));
        context.fill();
        context.strokeStyle = colour(observed ? "ink" : "missed");
        context.stroke();
      }

      scene.observers.forEach((place, observer) => {
        const [steered, destination] = [scene.steered[observer], scene.destinations[observer]];
        ink(tint(observer), 0.9, steered ? 1.8 : 1.2, steered ? [4, 3] : []);
        path([place, destination]);
        context.stroke();
        ink(tint(observer), 1, steered ? 2 : 1.2);
        const [[x, y], arm] = [at(destination), (steered ? 4.5 : 2.2) * dot];
        for (const sign of [-1, 1]) {
          context.moveTo(x - arm, y - sign * arm);
          context.lineTo(x + arm, y + sign * arm);
        }
        context.stroke();

        ink(colour("card"), 1, 1.8 * dot);
        circle(place, 6 * dot);
        context.fill();
        context.strokeStyle = tint(observer);
        context.stroke();
        ink(tint(observer));
        circle(place, 3 * dot);
        context.fill();
        if (scene.chosen.includes(observer)) {
          ink(colour("ink"), 1, 1.5, [3, 2.5]);
          circle(place, 6 * dot + 4.5);
          context.stroke();
        }
      });
    },
  },
};
