import type { Devices } from "../generated";
import { type Loaded, useAction } from "../hooks";
import { Problem } from "../parts/small";
import { isNotified, pushObstacle, subscribe, unsubscribe } from "../push";

export function Notifications({ devices: { data, reload } }: { devices: Loaded<Devices> }) {
  const { isBusy, failure, run } = useAction();
  const isOn = data && isNotified(data);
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
