import { fed } from "teamwire_feed";

export default { mixins: [fed], template: `<span>{{ shown }}</span>` };
