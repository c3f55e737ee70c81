import { useState } from "preact/hooks";

import { call, path } from "../api";
import type { Device, Devices } from "../generated";
import { type Loaded, useAction } from "../hooks";
import { Dialog } from "../parts/dialog";
import { Problem, Time } from "../parts/small";

export function DeviceList({ devices }: { devices: Loaded<Devices> }) {
  return (
    <section>
      <h2>Devices</h2>
      <p class="quiet">
        Add one with <code>pappra postbox pair</code>.
      </p>
      <Problem failure={devices.failure} onRetry={devices.reload} />
      <ul class="card">
        {devices.data?.devices.map((device) => (
          <DeviceRow
            key={device.deviceId}
            device={device}
            isThis={device.deviceId === devices.data?.currentDeviceId}
            onRevoked={devices.reload}
          />
        ))}
      </ul>
    </section>
  );
}

function DeviceRow({
  device,
  isThis,
  onRevoked,
}: {
  device: Device;
  isThis: boolean;
  onRevoked(): void;
}) {
  const [isAsking, setIsAsking] = useState(false);
  const { isBusy, failure, run } = useAction();
  const revoke = () =>
    run(() => call("DELETE", path`/api/devices/${device.deviceId}`).then(onRevoked));
  return (
    <li class="entry">
      <div>
        <strong>{device.name}</strong> {isThis && <span class="badge cool">This device</span>}
        {device.kind === "agent" && <span class="badge">Agent</span>}
        <p class="facts">
          <span>
            Added <Time at={device.createdAt} />
          </span>
          <span>
            {device.lastSeenAt ? (
              <>
                Used <Time at={device.lastSeenAt} />
              </>
            ) : (
              "Not used yet"
            )}
          </span>
        </p>
      </div>
      <button aria-label={`Revoke ${device.name}`} onClick={() => setIsAsking(true)}>
        Revoke
      </button>
      {isAsking && (
        <Dialog title={`Revoke ${device.name}?`} onClose={() => setIsAsking(false)}>
          <p>It is shut out at once, and must be paired again to return.</p>
          <Problem failure={failure} />
          <div class="buttons">
            <button onClick={() => setIsAsking(false)}>Keep it</button>
            <button class="danger" disabled={isBusy} onClick={revoke}>
              Yes, revoke it
            </button>
          </div>
        </Dialog>
      )}
    </li>
  );
}
