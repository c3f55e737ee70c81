// Notifications, devices and names.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

import { call, path } from "../api";
import { ChatSettings } from "../chat/settings";
import { health, projects, sessions } from "../feed";
import type { Device, Devices } from "../generated";
import { type Loaded, useAction, useLoad } from "../hooks";
import { Dialog } from "../parts/dialog";
import { Page, Problem, ProjectIcon, Time } from "../parts/small";
import { Icon } from "../parts/icon";
import { announce } from "../parts/toast";
import { pushObstacle, subscribe, unsubscribe } from "../push";

export function Settings() {
  const devices = useLoad<Devices>("/api/devices");
  const machines = new Map(
    [...sessions.value.values()].map((one) => [one.machineId, one.machineName]),
  );
  return (
    <Page title="Settings">
      <Notifications devices={devices} />
      <ChatSettings />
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
      {projects.value.size > 0 && (
        <section>
          <h2>Names</h2>
          <p class="quiet">What the inbox calls each project and machine.</p>
          <ul class="card">
            {[...projects.value].map(([id, { name }]) => (
              <Rename key={id} kind="project" id={id} name={name}>
                <ProjectIcon id={id} />
              </Rename>
            ))}
            {[...machines].map(([id, name]) => (
              <Rename key={id} kind="machine" id={id} name={name}>
                <span class="project-icon">
                  <Icon name="machine" />
                </span>
              </Rename>
            ))}
          </ul>
        </section>
      )}
      {health.value && (
        <p class="quiet">
          Pappra {health.value.version}, profile {health.value.profile}
        </p>
      )}
    </Page>
  );
}

function Notifications({ devices: { data, reload } }: { devices: Loaded<Devices> }) {
  const { isBusy, failure, run } = useAction();
  const isOn = data?.devices.some(
    ({ deviceId, notified }) => notified && deviceId === data.currentDeviceId,
  );
  const obstacle = isOn ? undefined : pushObstacle();
  return (
    <section>
      <h2>Notifications</h2>
      <div class="card">
        <div class="entry">
          <div>
            <strong>{isOn ? "On" : "Off"} for this device</strong>
            <p class="quiet">
              {obstacle ?? "A notification names the project, never the question."}
            </p>
          </div>
          <button
            disabled={!data || isBusy || obstacle !== undefined}
            onClick={() => run(() => (isOn ? unsubscribe() : subscribe()).then(reload))}
          >
            Turn {isOn ? "off" : "on"}
          </button>
        </div>
      </div>
      <Problem failure={failure} />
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

function Rename(props: {
  kind: "project" | "machine";
  id: string;
  name: string;
  children: ComponentChildren;
}) {
  const { kind, id, name } = props;
  const [typed, setTyped] = useState<string | undefined>(undefined);
  const { isBusy, failure, run } = useAction();
  function submit(event: Event) {
    event.preventDefault();
    const renaming = () =>
      call("POST", path`/api/${kind}s/${id}/rename`, { displayName: typed?.trim() });
    void run(() => renaming().then(() => announce("Renamed")));
  }
  return (
    <li>
      <form class="entry" onSubmit={submit}>
        {props.children}
        <input
          aria-label={`Name of the ${kind} ${name}`}
          required
          maxLength={120}
          value={typed ?? name}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button disabled={isBusy || (typed?.trim() ?? name) === name}>Rename</button>
      </form>
      <Problem failure={failure} />
    </li>
  );
}
