import { fed } from "teamwire_feed";

export default {
  mixins: [fed],
  template: `
    <div class="command">
      <code><template v-for="(option, index) in shown?.split(/ (?=--)/)">{{ index ? " " : "" }}<span>{{ option }}</span></template></code>
      <q-btn flat dense round size="sm" :icon="copied ? 'check' : 'content_copy'"
             aria-label="Copy the command" @click="copy" />
    </div>`,
  data: () => ({ copied: false }),
  methods: {
    async copy() {
      await Quasar.copyToClipboard(this.shown);
      this.copied = true;
      setTimeout(() => (this.copied = false), 1500);
    },
  },
};
