import { exact, fed } from "teamwire_feed";

export default {
  mixins: [fed],
  template: `
    <label v-if="shown" class="progress hint">
      <progress :value="shown[0] || null" :max="shown[1]"></progress>{{ exact(shown[0]) }} of {{ exact(shown[1]) }} runs
    </label>`,
  methods: { exact },
};
