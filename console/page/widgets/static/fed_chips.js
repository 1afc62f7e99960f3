import { fed } from "teamwire_feed";

export default {
  mixins: [fed],
  emits: ["toggle"],
  template: `
    <div class="chips">
      <button v-for="[key, label, count, colour, pressed] in shown" :key="colour + label" :class="colour"
              :aria-label="label" :aria-pressed="pressed" @click="$emit('toggle', key)">{{ label }} <b>{{ count }}</b></button>
    </div>`,
};
