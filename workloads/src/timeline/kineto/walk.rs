//! Walks the JSON, holding one event at a time.

use std::fmt;
use std::io::{self, BufReader, Read};

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::error::Category;

use super::event::{Event, whole};
use super::unescaped::Mended;
use super::{HOW_TO_RECORD, Reader};
use crate::timeline::fault::{COPY_AGAIN, Fault};
use crate::timeline::metered::Meter;

#[derive(Deserialize)]
struct DeviceProperties {
    #[serde(default)]
    id: Value,
    name: Option<String>,
}

#[derive(Deserialize)]
struct DistributedInfo {
    #[serde(default)]
    world_size: Value,
}

struct Walk<'a> {
    reader: Reader,
    meter: &'a Meter,
    has_events: bool,
    /// An error of serde's carries only text, so ours waits here for its line.
    fault: Option<Fault>,
}

pub(super) fn walk(content: impl Read) -> Result<Reader, Fault> {
    let meter = Meter::default();
    let mut walk = Walk { reader: Reader::default(), meter: &meter, has_events: false, fault: None };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(Mended::new(meter.watch(content))));
    if let Err(error) = json.deserialize_any(&mut walk).and_then(|()| json.end()) {
        let line = error.line() as u64;
        let fault = walk.fault.unwrap_or_else(|| match error.classify() {
            Category::Io => io::Error::from(error).into(),
            Category::Eof => Fault::new("the file is truncated: its JSON stops before the end", COPY_AGAIN),
            Category::Syntax => Fault::malformed(format!("this is not valid JSON: {error}")),
            Category::Data => Fault::malformed(format!("this is not a trace of Kineto's: {error}")),
        });
        return Err(fault.on_line(line));
    }
    if !walk.has_events {
        return Err(Fault::new("this JSON is not a trace: it has no `traceEvents`", HOW_TO_RECORD));
    }
    Ok(walk.reader)
}

/// The whole file.
impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of events")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "traceEvents" => map.next_value_seed(&mut *self)?,
                "deviceProperties" => {
                    for device in map.next_value::<Option<Vec<DeviceProperties>>>()?.unwrap_or_default() {
                        if let (Some(id), Some(name)) =
                            (whole(&device.id).and_then(|id| id.try_into().ok()), device.name)
                        {
                            self.reader.capture.name_device(id, &name);
                        }
                    }
                }
                "distributedInfo" => {
                    let info: Option<DistributedInfo> = map.next_value()?;
                    self.reader.links.world_size = info.and_then(|info| whole(&info.world_size)?.try_into().ok());
                }
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
            self.meter.reset();
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        self.has_events = true;
        while events.next_element_seed(OneEvent(self))?.is_some() {
            self.meter.reset();
        }
        Ok(())
    }
}

/// The list of events.
impl<'de> DeserializeSeed<'de> for &mut Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

/// Takes an event while the parser is still in it, so that a fault gets the event's line.
struct OneEvent<'a, 'b>(&'a mut Walk<'b>);

impl<'de> DeserializeSeed<'de> for OneEvent<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for OneEvent<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let event = Event::deserialize(MapAccessDeserializer::new(map))?;
        event.add_to(&mut self.0.reader).map_err(|fault| {
            self.0.fault = Some(fault);
            de::Error::custom("a faulty event")
        })
    }
}
