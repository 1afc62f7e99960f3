import { fed } from "teamwire_feed";

const Rows = {
  props: { rows: Array, keys: Array },
  emits: ["choose"],
  // Rows move while a mission runs, so the one under the pointer is taken as it goes down.
  template: `
    <tbody>
      <tr v-for="(row, place) in rows" :tabindex="keys?.[place] ? 0 : null" :class="{ choice: keys?.[place] }"
          @mousedown="choose(place)" @keydown.enter="choose(place)">
        <td v-for="[text, note, tone, bar] in row" :class="[tone, { bar: bar !== null }]"
            :style="bar === null ? null : { '--share': 100 * bar + '%' }">
          <span>{{ text }}</span><small v-if="note">{{ note }}</small>
        </td>
      </tr>
    </tbody>`,
  methods: {
    choose(place) {
      if (this.keys?.[place]) this.$emit("choose", this.keys[place]);
    },
  },
};

export default {
  mixins: [fed],
  components: { Rows },
  emits: ["choose"],
  template: `
    <div class="table">
      <table v-if="shown?.rows.length">
        <thead v-if="shown.headers.length">
          <tr>
            <th v-for="[text, note, tone] in shown.headers" :class="tone" scope="col">
              {{ text }}<small v-if="note">{{ note }}</small>
            </th>
          </tr>
        </thead>
        <Rows :rows="shown.rows" :keys="shown.keys" @choose="choose" />
        <Rows v-if="standing?.length" :rows="standing" />
      </table>
      <p v-else-if="shown?.empty" class="hint">{{ shown.empty }}</p>
    </div>`,
  methods: {
    choose(key) {
      this.$emit("choose", key);
    },
  },
};
