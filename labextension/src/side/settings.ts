import type { ISettingRegistry } from "@jupyterlab/settingregistry";
import schema from "../../schema/side.json";

type Properties = typeof schema.properties;

/** The page's settings, which `schema/side.json` declares. */
export type Settings = { [Name in keyof Properties]: Properties[Name]["default"] };

/** Returns the defaults, in an object that then follows the Settings Editor. */
export function followSettings(plugin: string, registry: ISettingRegistry | null): Settings {
  const defaults = Object.entries(schema.properties).map(([name, each]) => [name, each.default]);
  const settings = Object.fromEntries(defaults);
  void registry?.load(plugin).then((loaded) => {
    const read = () => Object.assign(settings, loaded.composite);
    loaded.changed.connect(read);
    read();
  });
  return settings;
}
