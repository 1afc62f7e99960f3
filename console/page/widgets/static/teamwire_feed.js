// What the server has last sent to each fed element, and what those elements share.
import { shallowReactive } from "vue";

export const feed = shallowReactive(window.teamwireEarly ?? {});
window.teamwireShow = (news) => void Object.assign(feed, JSON.parse(news));

export const fed = {
  props: { channel: Number },
  computed: {
    shown() {
      return feed[this.channel];
    },
    standing() {
      return feed[-this.channel];
    },
  },
};

// For an element with a `surface` and a method `draw`: at most one drawing a frame, and while
// it is scrolled out of sight, only one when it has come to rest.
export const drawn = {
  mixins: [fed],
  watch: { shown: "redraw", standing: "redraw" },
  mounted() {
    this.sight = new IntersectionObserver((entries) => {
      this.inSight = entries.at(-1).isIntersecting;
      this.redraw();
    });
    this.sizes = new ResizeObserver(this.redraw);
    this.sight.observe(this.$refs.surface);
    this.sizes.observe(this.$refs.surface);
    darkness.addEventListener("change", this.redraw);
  },
  beforeUnmount() {
    this.sight.disconnect();
    this.sizes.disconnect();
    darkness.removeEventListener("change", this.redraw);
    cancelAnimationFrame(this.frame);
    clearTimeout(this.rest);
  },
  methods: {
    redraw() {
      const draw = () => {
        this.frame = 0;
        if (this.shown && this.$refs.surface.clientWidth) this.draw();
      };
      clearTimeout(this.rest);
      if (this.inSight) this.frame ||= requestAnimationFrame(draw);
      else this.rest = setTimeout(draw, 700);
    },
  },
};

const darkness = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();
darkness.addEventListener("change", () => colours.clear());

export function colour(name) {
  if (!colours.has(name)) {
    colours.set(name, getComputedStyle(document.documentElement).getPropertyValue(`--${name}`));
  }
  return colours.get(name);
}

// A cleared canvas, at the screen's resolution, on which to draw in CSS pixels.
export function pen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pixels = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;
export const exact = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
