//! One tile's way to the host that all the tiles of a grid share.

use bowyer_ir::channel::{Channel, Exchange, Log};
use bowyer_model::{ASK_TILE_COUNT, ASK_TILE_NUMBER};
use std::io::{self, Write};

pub struct Port<'p> {
    pub host: &'p mut dyn Channel,
    pub number: u32,
    pub count: u32,
    pub log: Option<&'p mut Log>,
}

impl Write for Port<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.host.write_all(bytes)?;
        self.log.iter_mut().for_each(|it| it.printed.extend(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.host.flush()
    }
}

impl Channel for Port<'_> {
    fn request(&mut self, request: u32, argument: u32) -> Result<u32, String> {
        let answer = match request {
            ASK_TILE_NUMBER if self.count > 1 => self.number,
            ASK_TILE_COUNT if self.count > 1 => self.count,
            // Each tile numbers its own files, after the three standard streams.
            _ if request >> 8 > 2 => self.host.request(request | self.number << 24, argument)?,
            _ => self.host.request(request, argument)?,
        };
        let exchange = Exchange::Request {
            request,
            argument,
            answer,
        };
        self.log.iter_mut().for_each(|it| it.push(exchange.clone()));
        Ok(answer)
    }
}
