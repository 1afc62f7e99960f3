import { fed } from "teamwire_feed";

export default {
  mixins: [fed],
  template: `<div class="legend"><span v-for="[key, meaning] in shown" class="key" :class="key">{{ meaning }}</span></div>`,
};
