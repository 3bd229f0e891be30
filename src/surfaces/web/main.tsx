import { render } from "preact";
import { App } from "./app.js";
import { connect, isPhone } from "./hub.js";
import { followWidth } from "./layout.js";
import { migrateComments } from "./storage.js";
import { overHttp } from "./transport/http.js";

followWidth();

// A link that signs in or pairs may be opened in a tab that is already showing the app.
addEventListener("hashchange", () => /^#(token|pair|relay)=/.test(location.hash) && location.reload());

migrateComments();
connect(isPhone ? (await import("./transport/channel.js")).overChannel : overHttp);
if (isPhone) navigator.serviceWorker?.register("service-worker.js").catch(() => undefined);
render(<App />, document.body);
