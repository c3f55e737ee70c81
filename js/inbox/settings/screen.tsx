import type { Devices } from "../generated";
import { useLoad } from "../hooks";
import { cursor, health } from "../live/feed";
import { Page } from "../parts/small";
import { ChatSettings } from "./chat";
import { DeviceList } from "./devices";
import { Names } from "./names";
import { Notifications } from "./notifications";

export function Settings() {
  const devices = useLoad<Devices>("/api/devices", cursor.value);
  return (
    <Page title="Settings">
      <Notifications devices={devices} />
      <ChatSettings />
      <DeviceList devices={devices} />
      <Names />
      {health.value && (
        <p class="quiet">
          Pappra {health.value.version}, profile {health.value.profile}
        </p>
      )}
    </Page>
  );
}
