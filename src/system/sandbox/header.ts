import type { Socket } from "node:net";

/** Reads up to the delimiter, and leaves the socket paused with the rest unread. Past `maxBytes` it ends the socket. */
export function readHeader(socket: Socket, delimiter: string, maxBytes = Number.POSITIVE_INFINITY): Promise<string> {
  return new Promise((resolve) => {
    let received = Buffer.alloc(0);
    socket.on("data", function collect(chunk: Buffer) {
      received = Buffer.concat([received, chunk]);
      if (received.length > maxBytes) return void socket.destroy();
      const end = received.indexOf(delimiter);
      if (end === -1) return;
      socket
        .off("data", collect)
        .pause()
        .unshift(received.subarray(end + delimiter.length));
      resolve(received.subarray(0, end).toString());
    });
  });
}
