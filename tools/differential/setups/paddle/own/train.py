import own  # noqa: F401 (it registers the classes)
import paddle
from ppdet.core.workspace import load_config
from ppdet.engine import Trainer
from ppdet.utils.check import check_config
from ppdet.utils.cli import ArgsParser

parser = ArgsParser()
parser.add_argument("--eval", action="store_true")
arguments = parser.parse_args()
cfg = load_config(arguments.config)
paddle.set_device("cpu")
check_config(cfg)
trainer = Trainer(cfg, mode="train")
if cfg.get("pretrain_weights"):
    trainer.load_weights(cfg.pretrain_weights)
trainer.train(arguments.eval)
