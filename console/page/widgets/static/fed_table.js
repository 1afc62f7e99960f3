import { fed } from "teamwire_feed";

export default {
  mixins: [fed],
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
        <tbody>
          <tr v-for="row in shown.rows">
            <td v-for="[text, note, tone, bar] in row" :class="[tone, { bar: bar !== null }]"
                :style="bar === null ? null : { '--share': 100 * bar + '%' }">
              <span>{{ text }}</span><small v-if="note">{{ note }}</small>
            </td>
          </tr>
        </tbody>
      </table>
      <p v-else-if="shown?.empty" class="hint">{{ shown.empty }}</p>
    </div>`,
};
