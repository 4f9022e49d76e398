// Preloaded into a server: makes it listen on a free loopback port, and tells the test which.
// The reference server would listen on every interface, and has no option to choose.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
};
