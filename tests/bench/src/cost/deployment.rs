//! What `template.yaml` deploys.

use std::sync::LazyLock;
use std::time::Duration;

use hookloft_backend::QueueName;
use serde_json::Value;

static TEMPLATE: LazyLock<Value> = LazyLock::new(|| {
    let yaml = yaml_serde::from_str::<yaml_serde::Value>(include_str!("../../../../template.yaml"));
    serde_json::to_value(yaml.expect("the template is YAML")).expect("its keys are text")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Function {
    Api,
    Inbound,
    Fanout,
    Delivery,
    Maintenance,
}

/// How a function is fed from a queue or the stream.
pub struct Mapping {
    pub function: Function,
    pub batch_size: usize,
    pub window: Duration,
}

impl Function {
    fn properties(self) -> &'static Value {
        &TEMPLATE["Resources"][format!("{self:?}Function")]["Properties"]
    }

    pub fn megabytes(self) -> f64 {
        let default = &TEMPLATE["Globals"]["Function"]["MemorySize"];
        self.properties()["MemorySize"].as_f64().or(default.as_f64()).expect("it has a size")
    }

    fn mapping(self, event: &str) -> Mapping {
        let properties = &self.properties()["Events"][event]["Properties"];
        let window = properties["MaximumBatchingWindowInSeconds"].as_u64();
        Mapping {
            function: self,
            batch_size: properties["BatchSize"].as_u64().expect("it has a batch size") as usize,
            window: Duration::from_secs(window.unwrap_or(0)),
        }
    }
}

impl Mapping {
    pub fn of_stream() -> Self {
        Function::Fanout.mapping("Stream")
    }

    pub fn of_queue(queue: QueueName) -> Self {
        let function = match queue {
            QueueName::Deliveries | QueueName::Retries => Function::Delivery,
            QueueName::Jobs | QueueName::Tallies => Function::Maintenance,
        };
        function.mapping(&format!("{queue:?}"))
    }
}

fn resources() -> impl Iterator<Item = &'static Value> {
    TEMPLATE["Resources"].as_object().expect("the template has resources").values()
}

/// How many resources have this type.
pub fn count(kind: &str) -> usize {
    resources().filter(|resource| resource["Type"] == kind).count()
}

pub fn queue_mappings() -> usize {
    let events = resources().filter_map(|resource| resource["Properties"]["Events"].as_object());
    events.flatten().filter(|(_, event)| event["Type"] == "SQS").count()
}
