const PATHS = {
  back: "M15 5l-7 7 7 7",
  branch: "M7 4v16M7 15c0-4 10-1 10-7M17 8a2 2 0 100-4 2 2 0 000 4",
  chat: "M5 5h14a1 1 0 011 1v9a1 1 0 01-1 1h-8l-4 4v-4H5a1 1 0 01-1-1V6a1 1 0 011-1",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: "M12 20a8 8 0 100-16 8 8 0 000 16M12 8v4l3 2",
  close: "M6 6l12 12M18 6L6 18",
  down: "M12 6v12M7 13l5 5 5-5",
  forward: "M9 5l7 7-7 7",
  image: "M5 5h14a1 1 0 011 1v12a1 1 0 01-1 1H5a1 1 0 01-1-1V6a1 1 0 011-1M4 16l5-5 5 5 2-2 4 3",
  inbox: "M4 13l2.5-8h11L20 13v5a1 1 0 01-1 1H5a1 1 0 01-1-1zM4 13h5l1 2.5h4l1-2.5h5",
  keyboard:
    "M4 6h16a1 1 0 011 1v10a1 1 0 01-1 1H4a1 1 0 01-1-1V7a1 1 0 011-1M7 10h.1M10.3 10h.1M13.6 10h.1M17 10h.1M8 14.5h8",
  machine: "M6 6h12a1 1 0 011 1v8H5V7a1 1 0 011-1M3 18h18",
  minus: "M6 12h12",
  plus: "M6 12h12M12 6v12",
  search: "M11 17a6 6 0 100-12 6 6 0 000 12M15.5 15.5L20 20",
  sliders:
    "M4 8h9M17 8h3M4 16h3M11 16h9M15 10a2 2 0 100-4 2 2 0 000 4M9 18a2 2 0 100-4 2 2 0 000 4",
  tasks: "M4 7l1.5 1.5L8.5 5M4 16l1.5 1.5 3-3.5M12 7h8M12 16h8",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
