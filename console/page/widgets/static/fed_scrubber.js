import { fed } from "teamwire_feed";

export default {
  mixins: [fed],
  emits: ["seek"],
  template: `
    <div class="scrubber">
      <input type="range" aria-label="Step" min="0" :max="shown?.steps ?? 0" :value="held ?? shown?.step ?? 0"
             @input="seek">
      <div class="ticks"><i v-for="step in shown?.marks" :style="{ left: 100 * step / shown.steps + '%' }"></i></div>
    </div>`,
  data: () => ({ held: null }),
  methods: {
    // Frames that are already on their way must not pull the handle from under the pointer.
    seek(event) {
      this.held = event.target.valueAsNumber;
      this.$emit("seek", this.held);
      clearTimeout(this.release);
      this.release = setTimeout(() => (this.held = null), 400);
    },
  },
};
