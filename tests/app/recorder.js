// Test-only. Records every frame that a page sends to the speakers, in `window.recorder`.
(() => {
  const processor = `registerProcessor("recorder", class extends AudioWorkletProcessor {
    next = 0;
    process([channels]) {
      // Chromium's currentFrame can lag by a block, so never let the count fall behind.
      const frame = Math.max(this.next, currentFrame);
      this.next = frame + 128;
      if (channels[0]?.some(Boolean)) this.port.postMessage([frame, [...channels[0]]]);
      return true;
    }
  })`;
  const blocks = [];
  const { connect } = AudioNode.prototype;
  window.recorder = { blocks, rateHz: undefined };

  window.AudioContext = class extends AudioContext {
    constructor() {
      super({ sampleRate: window.recorder.rateHz });
      window.recorder.context = this;
      const source = URL.createObjectURL(new Blob([processor], { type: "text/javascript" }));
      this.wire = new GainNode(this);
      connect.call(this.wire, this.destination);
      window.recorder.ready = this.audioWorklet.addModule(source).then(() => {
        const node = new AudioWorkletNode(this, "recorder");
        node.port.onmessage = ({ data }) => blocks.push(data);
        connect.call(connect.call(this.wire, node), this.destination);
      });
    }
  };
  AudioNode.prototype.connect = function (target) {
    return connect.call(this, target === this.context.destination ? this.context.wire : target);
  };
  addEventListener(
    "keydown",
    (event) => {
      const stamp = window.recorder.context?.getOutputTimestamp();
      window.recorder.lastKey = { pageTimeMs: event.timeStamp, ...stamp };
    },
    true,
  );
})();
